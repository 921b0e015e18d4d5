<author lang="en">
	<documents>
		<document><![CDATA[Minus thirty in Winnipeg and my hair froze on the way to the car 😭]]></document>
		<document><![CDATA[Tims run with my mom, our favourite Saturday thing ❤️]]></document>
		<document><![CDATA[The TTC is delayed again, happy Monday Toronto]]></document>
		<document><![CDATA[Knitted a toque for my baby niece and it is so cute]]></document>
		<document><![CDATA[So proud of my amazing students, best class in Ontario!]]></document>
		<document><![CDATA[My boyfriend thinks poutine is a vegetable]]></document>
		<document><![CDATA[Cottage weekend with my girls, can't wait 💕]]></document>
	</documents>
</author>
