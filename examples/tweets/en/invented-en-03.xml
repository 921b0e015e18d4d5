<author lang="en">
	<documents>
		<document><![CDATA[Forty degrees in Adelaide and my makeup has given up 😩]]></document>
		<document><![CDATA[Brekkie with the girls in Melbourne this arvo, so excited 💖]]></document>
		<document><![CDATA[My daughter found a huntsman in her school bag. We are moving.]]></document>
		<document><![CDATA[Mum's pavlova is the best in Australia and I will not be taking questions]]></document>
		<document><![CDATA[Cutest little puppy at Bondi this morning omg 😍]]></document>
		<document><![CDATA[Woolies is out of my favourite yoghurt again]]></document>
		<document><![CDATA[Yoga, a flat white and a good book. Lovely Sydney Sunday xx]]></document>
	</documents>
</author>
