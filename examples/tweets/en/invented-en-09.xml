<author lang="en">
	<documents>
		<document><![CDATA[Wellington wind one, my hair nil 😂]]></document>
		<document><![CDATA[Feijoa season! Mum dropped off three bags, love her]]></document>
		<document><![CDATA[Kia ora from beautiful Dunedin, my happy place 💕]]></document>
		<document><![CDATA[Auckland rents make me want to cry]]></document>
		<document><![CDATA[Took the kids to the bach, jandals and ice cream all weekend]]></document>
		<document><![CDATA[My husband has eaten all the Whittaker's again]]></document>
		<document><![CDATA[So proud of these amazing NZ women ❤️]]></document>
	</documents>
</author>
