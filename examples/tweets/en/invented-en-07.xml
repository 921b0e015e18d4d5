<author lang="en">
	<documents>
		<document><![CDATA[Absolutely gutted that Bake Off has finished, what do I do now 😭]]></document>
		<document><![CDATA[Lovely afternoon tea in York with Mum xx]]></document>
		<document><![CDATA[The tube was rammed and I've laddered my tights. Cheers London]]></document>
		<document><![CDATA[Can't wait for my holiday, just need a bikini and a tan 💁]]></document>
		<document><![CDATA[So grateful to the NHS nurses who looked after my little boy ❤️]]></document>
		<document><![CDATA[Popped into Tesco for milk, came out with three candles]]></document>
		<document><![CDATA[Girls' night in Manchester, send prosecco xx]]></document>
	</documents>
</author>
